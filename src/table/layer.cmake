find_package(OpenSSL REQUIRED COMPONENTS Crypto)
target_link_libraries(upriver_table PUBLIC OpenSSL::Crypto)
