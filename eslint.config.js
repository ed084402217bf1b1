import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

/** A folder of `src` may import only from the folders before it. */
const LAYERS = [
  'job',
  'broker',
  'http',
  'retry',
  'flow',
  'consumer',
  'formats',
  'client',
  'topics',
  'outbox',
  'admin',
  'telemetry',
  'config',
  'dashboard',
  'api',
  'nest',
  'consumers',
  'cli',
  'testing',
];

const DOM_GLOBALS =
  'close document event history length location name open origin status stop'.split(' ');

const importDirection = LAYERS.slice(0, -1).map((layer, index) => ({
  files: [`src/${layer}/**/*.ts`],
  rules: {
    'no-restricted-imports': [
      'error',
      {
        patterns: [
          {
            regex: `^(\\.\\./)+(${LAYERS.slice(index + 1).join('|')})/`,
            message: `src/${layer} may import only from the folders before it in LAYERS.`,
          },
        ],
      },
    ],
  },
}));

export default defineConfig(
  { ignores: ['**/dist/', '**/node_modules/'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  // The globals of Node and of browsers are left to the compiler and the tests.
  { rules: { 'no-undef': 'off' } },
  {
    files: ['src/**/*.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_' }],
    },
  },
  {
    // The dashboard brings in the DOM's types, whose globals would hide a missing variable.
    files: ['src/**/*.ts'],
    ignores: ['src/dashboard/page/**'],
    rules: { 'no-restricted-globals': ['error', ...DOM_GLOBALS] },
  },
  importDirection,
);
