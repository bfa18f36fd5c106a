# Both programs in one image. From the root of a clone:
#   docker build -f docker/Dockerfile -t loadseer:local .
ARG BASE=python:3.11.13-slim-bookworm

FROM $BASE AS build
COPY . /src
RUN python3 -m venv /opt/loadseer \
    && /opt/loadseer/bin/pip install --no-cache-dir /src \
    && /opt/loadseer/bin/pip uninstall --yes pip setuptools \
    && find /opt/loadseer -type d -path '*/numpy/*' -name tests -prune -exec rm -r {} +

FROM $BASE
# A new named volume takes its owner from the folder that it covers.
RUN useradd --uid 10460 --user-group --home-dir /var/lib/loadseer --no-create-home loadseer \
    && install -d -o loadseer -g loadseer /var/lib/loadseer
COPY --from=build /opt/loadseer /opt/loadseer
# Left alone, numpy starts a thread for each CPU of the host, whatever the container's quota.
ENV PATH=/opt/loadseer/bin:$PATH \
    OPENBLAS_NUM_THREADS=1
# A number, so that Kubernetes can tell that it is not root.
USER 10460:10460
WORKDIR /var/lib/loadseer
EXPOSE 10460 10461
CMD ["loadseer", "up", "--web.listen-address=:10461", "--state-dir=/var/lib/loadseer"]
