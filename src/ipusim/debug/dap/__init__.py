"""The Debug Adapter Protocol.

The adapter talks to the editor and starts the program. Each run of an engine in that program connects to the
adapter, and a session there answers the requests that need a debugger.
"""
