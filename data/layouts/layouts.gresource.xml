<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/tracelark/Tracelark/layouts">
    <file>asp.layout</file>
    <file>clr-private.layout</file>
    <file>clr-rundown.layout</file>
    <file>clr.layout</file>
    <file>diagnostic-source.layout</file>
    <file>http-sys.layout</file>
    <file>iis.layout</file>
    <file>kernel-process.layout</file>
    <file>kernel.layout</file>
    <file>merge.layout</file>
  </gresource>
</gresources>
