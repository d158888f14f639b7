# find_package(reproblas [COMPONENTS mpi fortran]) gives these targets:
#
#   reproblas::reproblas  the shared library
#   reproblas::static     the static library
#   reproblas::mpi        the MPI headers; link the MPI that it was built for as well
#   reproblas::fortran    the Fortran modules
#
# The last two exist where they were installed.

get_filename_component(_reproblas_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

function(_reproblas_import name type file)
  if(NOT EXISTS "${_reproblas_prefix}/lib/${file}")
    return()
  endif()
  set(reproblas_${name}_FOUND TRUE PARENT_SCOPE)
  if(NOT TARGET reproblas::${name})
    add_library(reproblas::${name} ${type} IMPORTED)
    set_target_properties(reproblas::${name} PROPERTIES
      IMPORTED_LOCATION "${_reproblas_prefix}/lib/${file}"
      INTERFACE_INCLUDE_DIRECTORIES "${_reproblas_prefix}/include"
      INTERFACE_LINK_LIBRARIES "${ARGN}")
  endif()
endfunction()

_reproblas_import(reproblas SHARED libreproblas.so.0)
_reproblas_import(static STATIC libreproblas.a pthread dl m)
_reproblas_import(mpi SHARED libbinnedmpi.so.0 reproblas::reproblas)
_reproblas_import(fortran STATIC libreproblas_fortran.a reproblas::reproblas)

foreach(_reproblas_component IN LISTS reproblas_FIND_COMPONENTS)
  if(reproblas_FIND_REQUIRED_${_reproblas_component} AND NOT reproblas_${_reproblas_component}_FOUND)
    set(reproblas_FOUND FALSE)
    set(reproblas_NOT_FOUND_MESSAGE
      "The component ${_reproblas_component} is not installed in ${_reproblas_prefix}")
  endif()
endforeach()
