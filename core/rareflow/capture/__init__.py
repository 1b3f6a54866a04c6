"""From a capture file to sessions, packets and TLS records.

`reader` drives two compiled passes. `scan` decodes each frame and files it under its flow; `assemble` then
takes the flows one by one through TCP reassembly and TLS framing. `model` describes what comes out and,
like `source`, loads no compiler.
"""
