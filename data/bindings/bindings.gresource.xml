<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/tracelark/Tracelark/bindings">
    <file>activities.bindings</file>
    <file>allocations.bindings</file>
    <file>counters.bindings</file>
    <file>exceptions.bindings</file>
    <file>gc.bindings</file>
    <file>incidents.bindings</file>
    <file>heap.bindings</file>
    <file>io.bindings</file>
    <file>jit.bindings</file>
    <file>kernel.bindings</file>
    <file>locks.bindings</file>
    <file>modules.bindings</file>
    <file>network.bindings</file>
    <file>requests.bindings</file>
    <file>samples.bindings</file>
    <file>schedule.bindings</file>
    <file>spans.bindings</file>
  </gresource>
</gresources>
