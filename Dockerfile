# The same image as scripts/image makes without Docker: both programs, their libraries, no shell.
FROM debian:12 AS build
WORKDIR /src
# The packages have a layer of their own, which outlives changes to the source.
COPY scripts/lib/common.sh scripts/lib/packages.sh scripts/lib/
RUN ["bash", "-c", "source scripts/lib/common.sh; source scripts/lib/packages.sh; install_debian build"]
COPY . .
RUN scripts/build -DHEADROOM_TESTS=OFF && scripts/image rootfs /rootfs

FROM scratch
COPY --from=build /rootfs /
ENV PATH=/usr/sbin:/usr/bin:/bin
USER 65532:65532
ENTRYPOINT ["/usr/bin/headroom"]
