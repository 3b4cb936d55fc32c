<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/tracelark/Tracelark/privacy">
    <file>masking-rules.ini</file>
  </gresource>
</gresources>
