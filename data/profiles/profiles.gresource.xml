<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/tracelark/Tracelark/profiles">
    <file>allocations.tlprofile</file>
    <file>default.tlprofile</file>
    <file>events.tlprofile</file>
    <file>full.tlprofile</file>
    <file>gc.tlprofile</file>
    <file>heap.tlprofile</file>
    <file>io.tlprofile</file>
    <file>web.tlprofile</file>
    <file>known-providers.ini</file>
  </gresource>
</gresources>
