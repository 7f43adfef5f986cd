"""A recipe as typed data: its reader, its parameters, and a query as it reads one."""
