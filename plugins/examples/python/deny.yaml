# For "runner conform --deny".
format: landlock
options: {read: [/], write: []}
