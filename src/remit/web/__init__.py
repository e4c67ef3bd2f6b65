"""The pages, the HTTP API and the webhooks. They show data and take input, and make no decisions."""
