"""What endpoints and graph databases share: URLs, credentials and settings."""
