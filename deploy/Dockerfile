# From the top of the tree: docker build -f deploy/Dockerfile -t plimsoll:0.1.0 .
ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
COPY scripts/install-deps scripts/
RUN scripts/install-deps build
COPY . .
RUN cmake --preset release -DPLIMSOLL_BUILD_TESTS=OFF \
 && cmake --build --preset release --parallel "$(nproc)" --target plimsoll \
 && strip build/release/bin/plimsoll
# The packages that own the libraries which the program loads.
RUN ldd build/release/bin/plimsoll | awk '$2 == "=>" { print "*/" $1 }' \
  | xargs dpkg-query --search | cut -d: -f1 | sort -u >/packages

FROM ${BASE}
COPY --from=build /packages /packages
RUN apt-get update \
 && xargs apt-get install -y --no-install-recommends ca-certificates </packages \
 && rm -rf /packages /var/lib/apt/lists/*
COPY --from=build /src/build/release/bin/plimsoll /usr/local/bin/plimsoll
# Cluster Autoscaler's manifests run ./cluster-autoscaler.
WORKDIR /
RUN ln -s /usr/local/bin/plimsoll cluster-autoscaler
USER 65532:65532
EXPOSE 8085
ENTRYPOINT ["plimsoll"]
CMD ["run"]
