# This file has never been built, and no image is published: the project's machines have no container engine.
# From the repository's root:
#
#     docker build --file deploy/Dockerfile --tag REGISTRY/capiler-controller:TAG .
FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --no-default-features --features controller --bin capiler-controller

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/target/release/capiler-controller /capiler-controller
USER 65532:65532
ENTRYPOINT ["/capiler-controller"]
