<?xml version="1.0"?>
<!-- A cloud larger than the publisher's 512 KB of shared memory is dropped by Fast DDS, or resent
     three seconds later. This package's player uses this profile unless another is set. Start a
     LiDAR driver or `ros2 bag play` with FASTRTPS_DEFAULT_PROFILES_FILE set to it too. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_segment</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
      <port_queue_capacity>2048</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_clouds" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_segment</transport_id>
      </userTransports>
    </rtps>
  </participant>
  <data_writer profile_name="prompt_resends" is_default_profile="true">
    <times>
      <heartbeatPeriod><sec>0</sec><nanosec>100000000</nanosec></heartbeatPeriod>
    </times>
  </data_writer>
</profiles>
