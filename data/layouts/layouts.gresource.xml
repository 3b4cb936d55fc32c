<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/tracelark/Tracelark/layouts">
    <file>asp.layout</file>
    <file>clr-private.layout</file>
    <file>clr-rundown.layout</file>
    <file>clr.layout</file>
    <file>diagnostic-source.layout</file>
    <file>event-log.layout</file>
    <file>http-sys.layout</file>
    <file>iis.layout</file>
    <file>kernel-process.layout</file>
    <file>kernel.layout</file>
    <file>merge.layout</file>
  </gresource>
  <gresource prefix="/org/tracelark/Tracelark/windows-layouts">
    <file alias="5bbca4a8-b209-48dc-a8c7-b23d3e5216fb">windows/capi2.layout</file>
    <file alias="1c95126e-7eea-49a9-a3fe-a378b03ddb4d">windows/dns-client.layout</file>
    <file alias="7b6bc78c-898b-4170-bbf8-1a469ea43fc5">windows/httpevent.layout</file>
    <file alias="c42a2738-2333-40a5-a32f-6acc36449dcc">windows/httplog.layout</file>
    <file alias="c7bde69a-e1e0-4177-b6ef-283ad1525271">windows/kernel-disk.layout</file>
    <file alias="edd08927-9cc4-4e65-b970-c2560fb5c289">windows/kernel-file.layout</file>
    <file alias="a68ca8b7-004f-d7b6-a698-07e2de0f1f5d">windows/kernel-general.layout</file>
    <file alias="d1d93ef7-e1f2-4f45-9943-03d245fe6c00">windows/kernel-memory.layout</file>
    <file alias="7dd42a49-5329-4832-8dfd-43d979153a88">windows/kernel-network.layout</file>
    <file alias="70eb4f03-c1de-4f73-a051-33d13d5413bd">windows/kernel-registry.layout</file>
    <file alias="099614a5-5dd7-4788-8bc9-e29f43db28fc">windows/ldap-client.layout</file>
    <file alias="2ed6006e-4729-4609-b423-3ee7bcd678ef">windows/ndis-packetcapture.layout</file>
    <file alias="a0c1853b-5c40-4b15-8766-3cf1c58f985a">windows/powershell.layout</file>
    <file alias="6ad52b32-d609-4be9-ae07-ce8dae937e39">windows/rpc.layout</file>
    <file alias="988c59c5-0a1c-45b6-a555-0c62276e327d">windows/smbclient.layout</file>
    <file alias="91cc1150-71aa-47e2-ae18-c96e61736b6f">windows/schannel-events.layout</file>
    <file alias="98e6cfcb-ee0a-41e0-a57b-622d4e1b30b1">windows/security-kerberos.layout</file>
    <file alias="0063715b-eeda-4007-9429-ad526f62696e">windows/services.layout</file>
    <file alias="2f07e2ee-15db-40f1-90ef-9d7ba282188a">windows/tcpip.layout</file>
    <file alias="7d44233d-3055-4b9c-ba64-0d47ca40a232">windows/winhttp.layout</file>
    <file alias="43d1a55c-76d6-4f7e-995c-64c711e5cafe">windows/wininet.layout</file>
    <file alias="a7975c8f-ac13-49f1-87da-5a984a4ab417">windows/winrm.layout</file>
    <file alias="e53c6823-7bb8-44bb-90dc-3f86090d48a6">windows/winsock-afd.layout</file>
    <file alias="1f678132-5938-4686-9fdc-c8ff68f15c85">windows/schannel.layout</file>
  </gresource>
</gresources>
