"""What lies around a process on disk: its folder or zip file, WSDL, schemas and deployment descriptor."""
