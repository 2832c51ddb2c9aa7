# Any image with Go on its PATH and a /bin/sh will do.
ARG BUILDER=docker.io/library/golang:1.26

FROM $BUILDER AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath \
    -ldflags "-s -w -X atmostone.io/atmostone/internal/config.release=$VERSION" \
    -o /out/atmostone ./cmd/atmostone

# The usual CA roots, for a Prometheus with a public certificate, are compiled into the program.
FROM scratch
ARG VERSION
LABEL org.opencontainers.image.title="atmostone" \
      org.opencontainers.image.description="An admission webhook that refuses dangerous deletes, and keeps deleted disks in a trash" \
      org.opencontainers.image.licenses="Apache-2.0" \
      org.opencontainers.image.version="$VERSION"
COPY --from=build /out/atmostone /src/LICENSE /
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/atmostone"]
CMD ["serve"]
