# From the repository's root: docker build -f deploy/Dockerfile -t lagbook:0.2.0 .
FROM rust:1.95-bookworm AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends libssl-dev pkg-config zlib1g-dev
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin lagbook

FROM debian:bookworm-slim
# curl is for the health check. Add the programs that your profile names, such as kubectl.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl libssl3 zlib1g \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/lagbook lagbook
COPY --from=build /source/target/release/lagbook /usr/local/bin/lagbook
USER 10001
WORKDIR /var/lib/lagbook
ENV LAGBOOK_CONFIG=/etc/lagbook/config.yaml
EXPOSE 9479
HEALTHCHECK CMD ["curl", "--fail", "--silent", "http://127.0.0.1:9479/readyz"]
ENTRYPOINT ["lagbook"]
CMD ["serve", "--listen", "0.0.0.0:9479", "--auth", "/etc/lagbook/auth.yaml"]
