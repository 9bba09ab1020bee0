"""This machine's radios as a source of scans, and the queue that holds reports while the service is away."""
