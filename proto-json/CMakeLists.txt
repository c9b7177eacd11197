add_library(memprofd_proto_json STATIC)
memprofd_sources(memprofd_proto_json . request answers exports)
target_link_libraries(memprofd_proto_json PUBLIC memprofd_core nlohmann_json::nlohmann_json)
memprofd_embed(memprofd_proto_json openapi ${CMAKE_CURRENT_SOURCE_DIR} openapi.json)
