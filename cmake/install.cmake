# The program finds everything relative to itself, so these folders are not GNUInstallDirs'.
# Components: program; development, for find_package; libraries, for a copy that can move.

set(bin bin)
set(prefix .)
if(SKBUILD) # pip puts these two in the environment's bin/ and in its root
  set(bin ${SKBUILD_SCRIPTS_DIR})
  set(prefix ${SKBUILD_DATA_DIR})
endif()

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/advisor ${generated}/_advisor ${generated}/advisor.1
  COMMAND advisor completion bash -o ${generated}/advisor
  COMMAND advisor completion zsh -o ${generated}/_advisor
  COMMAND advisor manual -o ${generated}/advisor.1
  DEPENDS advisor)
add_custom_target(advisor_shell_files ALL DEPENDS ${generated}/advisor.1)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
install(TARGETS advisor DESTINATION ${bin})
if(TARGET advisor_cuda)
  install(TARGETS advisor_cuda advisor_injection DESTINATION ${prefix}/lib/advisor)
endif()
if(TARGET advisor-media)
  install(TARGETS advisor-media DESTINATION ${prefix}/lib/advisor)
endif()
install(DIRECTORY catalogs profiles python/helpers DESTINATION ${prefix}/share/advisor
        PATTERN __pycache__ EXCLUDE)
install(FILES ${generated}/advisor.1 DESTINATION ${prefix}/share/man/man1)
install(FILES ${generated}/advisor DESTINATION ${prefix}/share/bash-completion/completions)
foreach(folder site-functions vendor-completions) # zsh's own, and Debian's
  install(FILES ${generated}/_advisor DESTINATION ${prefix}/share/zsh/${folder})
endforeach()
install(FILES README.md LICENSE DESTINATION ${prefix}/share/doc/advisor)
install(DIRECTORY docs examples DESTINATION ${prefix}/share/doc/advisor USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE)

install(CODE "set(program \"$<TARGET_FILE:advisor>\")
              set(prefix \"${prefix}\")
              include(\"${CMAKE_CURRENT_LIST_DIR}/bundle-libraries.cmake\")"
        COMPONENT libraries EXCLUDE_FROM_ALL)

get_property(layers GLOBAL PROPERTY advisor_layers)
add_library(advisor_library INTERFACE)
target_link_libraries(advisor_library INTERFACE ${layers})
target_compile_features(advisor_library INTERFACE cxx_std_20)
set_target_properties(advisor_library PROPERTIES EXPORT_NAME advisor)
add_library(advisor::advisor ALIAS advisor_library)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${generated}/advisor-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
install(TARGETS advisor_library ${layers} EXPORT advisor-targets DESTINATION lib
        INCLUDES DESTINATION include)
install(DIRECTORY include/advisor DESTINATION include)
install(EXPORT advisor-targets NAMESPACE advisor:: DESTINATION lib/cmake/advisor)
install(FILES cmake/advisor-config.cmake cmake/linked-packages.cmake
              ${generated}/advisor-config-version.cmake DESTINATION lib/cmake/advisor)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Finds the cheapest cloud configuration for a training job")
set(CPACK_PACKAGE_DESCRIPTION "It probes a model and its data, and searches real prices.")
set(CPACK_PACKAGE_CONTACT "The advisor developers")
set(CPACK_PACKAGE_FILE_NAME advisor-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4, ca-certificates") # loaded on first use
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS python3)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/package-contents.cmake)
include(CPack)
