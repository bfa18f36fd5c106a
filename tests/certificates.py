"""A private authority, with PEM files for a server and a client."""

import trustme


def write_certificates(folder, client_name="sidecar.test"):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for role, name in (("server", "127.0.0.1"), ("client", client_name)):
        issued = authority.issue_cert(name)
        issued.cert_chain_pems[0].write_to_path(folder / f"{role}.pem")
        issued.private_key_pem.write_to_path(folder / f"{role}.key")
