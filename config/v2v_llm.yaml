# Pass this file with `--config FILE` or `config:=FILE`. Every key is shown with its default:
# remove the `#~ ` in front of one to change it.

llm:
  # The frame that all agents share.
  #~ map_frame: "map"
  # Where the model runs. auto takes a GPU when PyTorch sees one.
  #~ device: "auto"
  # CPU threads for the model. 0: PyTorch's choice or, in a replay, an equal share.
  #~ threads: 0
  # compact is the LLM with the grounded head; paper spells its answers; geometry is the baseline.
  #~ answerer: "compact"
  # A file from `v2v-llm train adapter`. Empty: the shipped one.
  #~ adapter_weights: ""
  # A file from `v2v-llm train reader`. Empty: the shipped one.
  #~ reader_weights: ""
  # A file from `v2v-llm train planner`. Empty: the shipped one.
  #~ planner_weights: ""
  # For answerer paper: a file from `v2v-llm train paper`, or the authors' checkpoint folder.
  #~ paper_weights: ""
  # A hub name or a folder that holds the language model. Empty: the one the weights name.
  #~ base_model: ""
  # Check every plan by geometry, and repair it or stop.
  #~ safety_check: true
  # Seconds after which an agent's features are stale and left out.
  #~ max_age: 1.05
  # How the agents' views are combined. The others are the paper's baselines; all but none and late
  # need the vehicles' message to be cloud.
  #~ fusion: "llm"
  # A folder from `v2v-llm train fusion`. Empty: the shipped one.
  #~ fusion_weights: ""
  # Helpers that send features for each planner. 0: all of them.
  #~ coalition_size: 2
  # The most transmit power for one member, in watts.
  #~ p_max: 1.0
  # The most for one coalition's members together.
  #~ p_total: 1.5
  # A message gets through with probability exp(-link_c * metres ** link_eta / watts).
  #~ link_c: 0.00001
  # The path-loss exponent.
  #~ link_eta: 2.0
  # Seconds that an emulated link adds to each message's airtime.
  #~ link_delay: 0.01
  # The weight of coverage in a coalition's value. The rest is the network's.
  #~ w_diversity: 0.7
  # The weight of throughput in the network's score. The rest is energy's.
  #~ w_throughput: 0.5
  # The chat model: a hub name or a folder or, with advice_url, the server's name for it. Empty: the
  # compact answerer's base model.
  #~ advice_model: ""
  # An OpenAI-compatible server, such as http://localhost:11434/v1. Empty: run the model here.
  #~ advice_url: ""
  # Seconds to wait for the chat model before the rules answer alone. 0: never ask it.
  #~ advice_timeout: 5.0
  # Pass what arrives through an emulated radio, with loss, rate and delay.
  #~ emulate_link: false
  # Decentralised mode: plan only for this vehicle, with the services under its name.
  #~ serve: ""
  # Seconds to wait for the other agents' features of the same sweep before planning.
  #~ gather_time: 0.04

vehicle:  # every vehicle
  # The frame that all agents share.
  #~ map_frame: "map"
  # Where the model runs. auto takes a GPU when PyTorch sees one.
  #~ device: "auto"
  # CPU threads for the model. 0: PyTorch's choice or, in a replay, an equal share.
  #~ threads: 0
  # A planner always sends and gets plans. A helper or a roadside unit only lends its view.
  #~ role: "planner"
  # A file from `v2v-llm train detector`, or an official net_epoch60.pth. Empty: the shipped one.
  #~ detector_weights: ""
  # compact fits one radio packet. paper adds the head maps that the paper's model needs, and cloud
  # the points that early fusion does.
  #~ message: "compact"
  # The PointCloud2 topic. Empty: <name>/points.
  #~ points_topic: ""
  # Where poses come from: Odometry, PoseStamped, TF, or fixed_pose.
  #~ pose_source: "odometry"
  # The Odometry or PoseStamped topic. Empty: <name>/odom.
  #~ pose_topic: ""
  # A fixed sensor's x, y, z, roll, pitch, yaw in the map. Giving it makes the agent a roadside
  # unit.
  #~ fixed_pose: []
  # The LiDAR's x, y, z, roll, pitch, yaw in the frame that the poses describe. Empty: that frame.
  #~ mount: []
  # With TF, the vehicle's frame: x forward, z up. Empty: the cloud's frame.
  #~ base_frame: ""
  # The intensity of a full return. 0 takes 1, 255 or 65535 from the data.
  #~ intensity_max: 0.0
  # Mbit/s of this agent's radio, which its beacons state.
  #~ link_rate: 1.6
  # Seconds with no plan from the LLM node before the vehicle plans for itself. 0: never.
  #~ fallback_after: 0.24

vehicles:  # single vehicles, by name, with the same keys
  # car1: {points_topic: /car1/velodyne_points, mount: [1.2, 0, 1.9, 0, 0, 0]}
  # rsu1: {points_topic: /pole/points, fixed_pose: [40, -6, 5, 0, 0.3, 1.57]}
