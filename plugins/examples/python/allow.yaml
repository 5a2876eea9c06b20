# For "runner conform --allow".
format: landlock
options: {read: [/], write: [/]}
