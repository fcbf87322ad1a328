# Signal's REST API for Pantheon. Register a number of its own with it, not the owner's: docs/channels.md.
services:
  signal:
    image: bbernhard/signal-cli-rest-api:0.100
    restart: unless-stopped
    environment:
      # The webhook is called in no other mode.
      MODE: json-rpc
      # channels.signal_webhook from .pantheon/local.json, with the address of `dev --listen` as its host.
      # It holds a secret, so keep it in a .env file beside this one.
      RECEIVE_WEBHOOK_URL: ${SIGNAL_WEBHOOK:?set SIGNAL_WEBHOOK}
    # The API has no login, and whoever reaches it can write as Pantheon. Keep agents off this port and network.
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["signal:/home/.local/share/signal-cli"]

volumes:
  signal:
