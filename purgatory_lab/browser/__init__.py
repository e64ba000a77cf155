"""What the browser edition has in place of threads, processes and a compiler.

It runs only under Pyodide. `course` is the module that tools/site_assets/edition/ registers.
"""
