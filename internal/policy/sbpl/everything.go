package sbpl

// AllowEverything is a profile that denies nothing. It names the operations that the default does not reach.
const AllowEverything = "(version 1)(allow default)(allow file-write-setugid job-creation)"
