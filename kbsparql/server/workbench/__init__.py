"""The pages that `serve` opens in a browser."""
