<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-tracelark">
    <comment>Tracelark trace</comment>
    <sub-class-of type="application/vnd.sqlite3"/>
    <generic-icon name="org.tracelark.Tracelark"/>
    <glob pattern="*.tlark"/>
    <magic priority="70">
      <match type="string" offset="0" value="SQLite format 3">
        <match type="string" offset="68" value="TLRK"/>
      </match>
    </magic>
  </mime-type>
  <mime-type type="application/x-tracelark-profile">
    <comment>Tracelark collection profile</comment>
    <sub-class-of type="text/plain"/>
    <generic-icon name="org.tracelark.Tracelark"/>
    <glob pattern="*.tlprofile"/>
  </mime-type>
  <mime-type type="application/x-etl">
    <comment>Windows event trace</comment>
    <generic-icon name="org.tracelark.Tracelark"/>
    <glob pattern="*.etl"/>
  </mime-type>
  <mime-type type="application/x-etl+zip">
    <comment>Zipped Windows event trace</comment>
    <sub-class-of type="application/zip"/>
    <generic-icon name="org.tracelark.Tracelark"/>
    <glob pattern="*.etl.zip"/>
  </mime-type>
  <mime-type type="application/x-ms-evtx">
    <comment>Windows event log</comment>
    <generic-icon name="org.tracelark.Tracelark"/>
    <glob pattern="*.evtx"/>
    <magic priority="60">
      <match type="string" offset="0" value="ElfFile"/>
    </magic>
  </mime-type>
  <mime-type type="application/x-perfmon-log">
    <comment>Windows performance counter log</comment>
    <generic-icon name="org.tracelark.Tracelark"/>
    <glob pattern="*.blg"/>
  </mime-type>
  <mime-type type="application/x-diagsession">
    <comment>Visual Studio diagnostic session</comment>
    <sub-class-of type="application/zip"/>
    <generic-icon name="org.tracelark.Tracelark"/>
    <glob pattern="*.diagsession"/>
  </mime-type>
  <mime-type type="application/x-nettrace">
    <comment>.NET trace</comment>
    <generic-icon name="org.tracelark.Tracelark"/>
    <glob pattern="*.nettrace"/>
    <glob pattern="*.netperf"/>
    <magic priority="60">
      <match type="string" offset="0" value="Nettrace"/>
    </magic>
  </mime-type>
  <mime-type type="application/x-gcdump">
    <comment>.NET heap dump</comment>
    <generic-icon name="org.tracelark.Tracelark"/>
    <glob pattern="*.gcdump"/>
    <magic priority="60">
      <match type="string" offset="4" value="!FastSerialization.1">
        <match type="string" offset="24:64" value="GCHeapDump"/>
      </match>
    </magic>
  </mime-type>
  <mime-type type="application/x-perf-data">
    <comment>perf recording</comment>
    <generic-icon name="org.tracelark.Tracelark"/>
    <glob pattern="perf.data"/>
    <glob pattern="perf.data.old"/>
    <magic priority="60">
      <match type="string" offset="0" value="PERFILE2"/>
    </magic>
  </mime-type>
</mime-info>
