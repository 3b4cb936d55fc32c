<?xml version="1.0" encoding="UTF-8"?>
<schemalist>
  <enum id="org.tracelark.Tracelark.ColorScheme">
    <value nick="default" value="0"/>
    <value nick="force-light" value="1"/>
    <value nick="prefer-light" value="2"/>
    <value nick="prefer-dark" value="3"/>
    <value nick="force-dark" value="4"/>
  </enum>
  <enum id="org.tracelark.Tracelark.TimeZone">
    <value nick="recorder" value="0"/>
    <value nick="utc" value="1"/>
    <value nick="local" value="2"/>
  </enum>

  <!-- File names are byte strings ("ay"), because they need not be UTF-8. -->
  <schema id="org.tracelark.Tracelark" path="/org/tracelark/Tracelark/">
    <key name="color-scheme" enum="org.tracelark.Tracelark.ColorScheme">
      <default>'default'</default>
      <summary>Light or dark style</summary>
    </key>
    <key name="time-zone" enum="org.tracelark.Tracelark.TimeZone">
      <default>'recorder'</default>
      <summary>Time zone of clock times</summary>
    </key>
    <key name="symbol-paths" type="aay">
      <default>[]</default>
      <summary>Where to look for symbols</summary>
    </key>
    <key name="offer-public-symbol-servers" type="b">
      <default>true</default>
      <summary>Whether the stack views offer Microsoft’s symbol server and debuginfod</summary>
    </key>
    <key name="schema-paths" type="aay">
      <default>[]</default>
      <summary>Files and folders of event schemas</summary>
    </key>
    <key name="recent-files" type="aay">
      <default>[]</default>
      <summary>Recently opened traces, the latest first</summary>
    </key>
    <key name="last-investigation" type="a(saayay)">
      <default>[]</default>
      <summary>Traces that were last open together: title, files and member of a container</summary>
    </key>
    <key name="sidebar-folder" type="ay">
      <default>b''</default>
      <summary>Folder that the sidebar lists</summary>
    </key>
    <key name="collect-folder" type="ay">
      <default>b''</default>
      <summary>Folder of the last collection</summary>
    </key>
    <key name="collect-profile" type="s">
      <default>''</default>
      <summary>Profile of the last collection</summary>
    </key>
    <key name="collect-providers" type="s">
      <default>''</default>
      <summary>Additional providers of the last collection</summary>
    </key>
    <key name="history" type="a{sas}">
      <default>{}</default>
      <summary>Past entries of each text box, the latest first</summary>
    </key>
    <key name="stack-presets" type="a{sas}">
      <default>{}</default>
      <summary>GroupPats, Fold% and FoldPats of each named preset</summary>
    </key>
    <key name="layout" type="a{si}">
      <default>{}</default>
      <summary>Sizes of the window and its panes, and which parts are shown</summary>
      <description>Keys have the form “view/part”, such as “gc/chart-height”. Values are pixels, or 1 for shown and 0 for hidden.</description>
    </key>
    <key name="migrated" type="b">
      <default>false</default>
      <summary>Whether the settings.ini of release 0.1.0 has been read</summary>
    </key>
  </schema>
</schemalist>
