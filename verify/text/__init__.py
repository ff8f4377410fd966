"""What all readers and writers share: files, Lark and XML."""
