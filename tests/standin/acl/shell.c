/* A library that programs still link, after a release has moved its functions to others. */
__attribute__((visibility("default"))) const char aclLibraryNote[] = "see the dependencies";
