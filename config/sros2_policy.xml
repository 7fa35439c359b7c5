<?xml version="1.0" encoding="UTF-8"?>
<!-- Each vehicle may publish only under its own name, and on the shared topics. Copy the car1
     enclave for each vehicle. It has not been tested with DDS security on: see docs/fleets.md. -->
<policy version="0.2.0">
  <enclaves>
    <enclave path="/car1">
      <profiles>
        <profile ns="/" node="car1_vehicle">
          <topics publish="ALLOW">
            <topic>/diagnostics</topic>
            <topic>/parameter_events</topic>
            <topic>/rosout</topic>
            <topic>/v2v/beacons</topic>
            <topic>/v2v/features</topic>
            <topic>/car1/*</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/clock</topic>
            <topic>/v2v/coalitions</topic>
            <topic>/car1/*</topic>
          </topics>
          <services reply="ALLOW">
            <service>~/*</service>
          </services>
          <services request="ALLOW">
            <service>/v2v/*</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <enclave path="/llm">
      <profiles>
        <profile ns="/" node="llm">
          <topics publish="ALLOW">
            <topic>/diagnostics</topic>
            <topic>/parameter_events</topic>
            <topic>/rosout</topic>
            <topic>/*/plan_status</topic>
            <topic>/*/trajectory</topic>
            <topic>/tf</topic>
            <topic>/v2v/coalitions</topic>
            <topic>/v2v/markers</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/clock</topic>
            <topic>/*/route</topic>
            <topic>/clicked_point</topic>
            <topic>/v2v/beacons</topic>
            <topic>/v2v/features</topic>
          </topics>
          <services reply="ALLOW">
            <service>~/*</service>
            <service>/v2v/*</service>
          </services>
        </profile>
      </profiles>
    </enclave>
  </enclaves>
</policy>
