# `make image` lays out the context for one architecture and passes these.
ARG BASE
# The builder's own platform. Older buildah does not set BUILDPLATFORM.
ARG NATIVE

FROM ${BASE} AS base

# Every RUN is in this stage, on the builder's own CPU, so the other architecture needs no emulator.
FROM --platform=${NATIVE} ${BASE} AS assemble
ARG TARGETARCH
ARG PACKAGES
USER root
COPY --from=base /etc /base/etc
COPY --from=base /var/lib/dpkg/status /base/status
COPY . /context
RUN sh /context/assemble.sh

FROM base
COPY --from=assemble /layer/ /
COPY dayfly-runner /usr/local/bin/dayfly-runner
COPY dayfly/ /opt/dayfly/
ENV TFC_AGENT_DATA_DIR=/home/tfc-agent/.tfc-agent
# Fargate gives a mount the owner and contents of the image's folder only if it is a VOLUME.
VOLUME ["/tmp", "/home/tfc-agent/.tfc-agent"]
USER tfc-agent
ENTRYPOINT ["/usr/local/bin/dayfly-runner"]
CMD []
