import { h, type ComponentChildren, type JSX } from 'preact';

export type View = ComponentChildren;

type Tag = keyof HTMLElementTagNameMap;
type Attributes<T extends Tag> = JSX.IntrinsicElements[T] & { 'data-label'?: string };

/** The first argument is the class, or all the attributes. A string child is always text. */
type Element<T extends Tag> = (attributes: string | Attributes<T>, ...children: View[]) => View;

function element<T extends Tag>(tag: T): Element<T> {
  return (attributes, ...children) => {
    const all = typeof attributes === 'string' ? { class: attributes } : attributes;
    return h<object>(tag, all, ...children);
  };
}

export const a = element('a');
export const button = element('button');
export const code = element('code');
export const dd = element('dd');
export const dialog = element('dialog');
export const div = element('div');
export const dl = element('dl');
export const dt = element('dt');
export const footer = element('footer');
export const form = element('form');
export const h1 = element('h1');
export const h2 = element('h2');
export const h3 = element('h3');
export const header = element('header');
export const img = element('img');
export const input = element('input');
export const label = element('label');
export const li = element('li');
export const main = element('main');
export const nav = element('nav');
export const ol = element('ol');
export const option = element('option');
export const p = element('p');
export const pre = element('pre');
export const section = element('section');
export const select = element('select');
export const span = element('span');
export const strong = element('strong');
export const table = element('table');
export const tbody = element('tbody');
export const td = element('td');
export const textarea = element('textarea');
export const th = element('th');
export const thead = element('thead');
export const time = element('time');
export const tr = element('tr');
