# The same files as `make image`, for those who build with a container engine. From the top of the tree:
#   docker build -f config/image/Dockerfile --build-arg VERSION=v1.2.3 -t plimsoll .
ARG BUILDER=golang:1.26-bookworm

# The compilers run natively and cross-compile, which is far quicker than emulating them.
FROM --platform=$BUILDPLATFORM $BUILDER AS build
ARG TARGETARCH
ARG VERSION
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/root/.cache/go-build --mount=type=cache,target=/go/pkg/mod \
    make "image-root-$TARGETARCH"

FROM scratch
ARG TARGETARCH
ARG VERSION
LABEL org.opencontainers.image.title=Plimsoll \
      org.opencontainers.image.version=$VERSION \
      org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /src/build/linux-$TARGETARCH/root/ /
USER 65532:65532
EXPOSE 10259/tcp
ENTRYPOINT ["/plimsoll-scheduler"]
