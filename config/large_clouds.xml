<?xml version="1.0"?>
<!-- Fast DDS drops best-effort clouds that are larger than the publisher's 512 KB of shared
     memory. Start the LiDAR driver with FASTRTPS_DEFAULT_PROFILES_FILE set to this file.
     It uses shared memory only, so that process is reachable from this host alone. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_segment</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_clouds" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_segment</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
