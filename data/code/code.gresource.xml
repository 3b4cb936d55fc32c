<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/tracelark/Tracelark/code">
    <file>dotnet-libraries.txt</file>
  </gresource>
</gresources>
