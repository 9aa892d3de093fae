"""Where `watch` sends what it sees: MQTT, and a preview in the terminal."""
