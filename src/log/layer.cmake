find_package(OpenSSL REQUIRED COMPONENTS Crypto)
target_link_libraries(upriver_log PUBLIC OpenSSL::Crypto)
