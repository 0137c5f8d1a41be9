"""The browser app: read a form, call `steelflow.api`, show a page."""
