cmake_minimum_required(VERSION 3.19)
project(relax C CXX)

add_library(chain STATIC chain.c)
add_executable(relax relax.cpp)
target_compile_features(relax PRIVATE cxx_std_17)
target_link_libraries(relax PRIVATE chain)
