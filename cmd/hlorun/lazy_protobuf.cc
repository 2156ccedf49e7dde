// Before main, each file of generated code parses its schema into protobuf's pool, so that messages
// can be found there by name. hlorun finds none that way, and protobuf registers a file anyway when
// its descriptors are first used. So the linker sends those calls here (see CMakeLists.txt), and a
// run on HLO text does not pay for them.

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's name for the runner's constructor
extern "C" void
__wrap__ZN6google8protobuf8internal20AddDescriptorsRunnerC1EPKNS1_15DescriptorTableE(void*,
                                                                                     const void*) {}
// NOLINTEND(bugprone-reserved-identifier)
