cmake_minimum_required(VERSION 3.21)
project(v2v_llm_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES builtin_interfaces geometry_msgs nav_msgs std_msgs)

# The ROS wheels on PyPI name their build machine's Python headers, which do not exist here.
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "__rosidl_generator_py$")
foreach(target IN LISTS imported)
  get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  if(folders)
    list(FILTER folders EXCLUDE REGEX "^/opt/python/")
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folders}")
  endif()
endforeach()

# rosidl has already installed a Python package of this name, so the modules are added to it.
ament_get_python_install_dir(python_folder)
install(DIRECTORY ${PROJECT_NAME}/ DESTINATION ${python_folder}/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
install(PROGRAMS scripts/v2v-llm DESTINATION bin)
foreach(node vehicle_node llm_node player_node demo_node)
  install(PROGRAMS scripts/node DESTINATION lib/${PROJECT_NAME} RENAME ${node})
endforeach()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
