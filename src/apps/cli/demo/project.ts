// The small repository that the demo's run works on, and the scripts that stand in for its agents' edits.

const item = (title: string, key: string, script: string, says: string, ...more: string[]) =>
  [`- [ ] ${title}`, `key: ${key}`, ...more, `[[do ${script}]] [[say ${says}]]`].join('\n  ');

const MENDS = '[[then echo echo Goodbye >bye.sh]] [[later DONE: Add a farewell, with its quotes mended]]';

const CHECKLIST = [
  item('Add a script that says hello.', 'hello', 'echo echo Hello >hello.sh', 'DONE: Add a greeting'),
  `${item('Add one that says goodbye.', 'goodbye', `echo 'echo "Goodbye' >bye.sh`, 'DONE: Add a farewell')} ${MENDS}`,
  item('Add a licence.', 'licence', 'true', 'BLOCKED: Which licence, MIT or Apache 2.0?'),
  item('Name the licence in the README.', 'readme', 'cat LICENSE >>README', 'DONE: Name the licence', 'after: licence'),
];

export const REPLY = {
  words: 'MIT, please.',
  directives: '[[do echo MIT >LICENSE]] [[say DONE: Add the MIT licence]]',
};

export const FILES = {
  README: 'Greetings, as shell scripts.\n',
  'TODO.md': `${CHECKLIST.join('\n')}\n`,
  'test.sh': 'for script in *.sh; do sh -n "$script" || exit; done\n',
  'hand-over.sh': "cs poke @@Tester 'The parser is ready to test. [[do sh report.sh]] [[say Tested.]]'\n",
  'report.sh': "cs poke @@Coder 'The tests pass. [[say Then I am done.]]'\n",
};
