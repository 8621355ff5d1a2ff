# From the repository's root: docker build -f deploy/Dockerfile -t pawl .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /pawl ./cmd/pawl

# Agents' commands run in this image, so add the tools that your projects need.
FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git procps tini tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home pawl \
    && install -d -o pawl -g pawl -m 700 /var/lib/pawl /work
COPY --from=build /pawl /usr/local/bin/pawl
USER pawl
ENV PAWL_HOME=/var/lib/pawl PAWL_LISTEN=0.0.0.0:7295
WORKDIR /work
EXPOSE 7295
# tini reaps the processes that commands leave behind.
ENTRYPOINT ["tini", "--", "pawl"]
CMD ["serve"]
