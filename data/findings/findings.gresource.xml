<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/tracelark/Tracelark/findings">
    <file>thresholds.ini</file>
  </gresource>
</gresources>
