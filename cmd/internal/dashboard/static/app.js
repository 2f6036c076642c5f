// Fetches the page's content, keeps it current and sends its forms. The server writes
// all markup; text goes into the page only through textContent.

const pollEvery = 1000;
// How long a request must have stood still before it can be answered.
const settleFor = 800;

const main = document.getElementById('main');
const toast = document.getElementById('toast');
const title = document.title;
const markup = window.trustedTypes?.createPolicy('tongs', { createHTML: (html) => html });

// Unlike a cookie, storage is not shared with the host's other ports.
const key = () => localStorage.getItem('key');

class Locked extends Error {}

// ask returns the server's answer, or null if nothing has changed.
async function ask(path, options = {}, proof = key()) {
  if (!proof) throw new Locked('This browser is not signed in.');
  const response = await fetch(path, { ...options, headers: { 'X-Tongs-Key': proof } }).catch(() => {
    throw new Locked('The dashboard has stopped.');
  });
  const text = await response.text();
  if (response.status === 401) throw new Locked(text);
  if (!response.ok) throw new Error(text);
  return response.status === 204 ? null : text;
}

function parse(html) {
  const template = document.createElement('template');
  template.innerHTML = markup?.createHTML(html) ?? html;
  return template.content;
}

let locked = false;

// fail clears the page. Once the dashboard has stopped, another program may take its
// port, and no form must be left to send that a secret.
function fail(error) {
  locked ||= error instanceof Locked;
  main.replaceChildren(document.getElementById(locked ? 'locked' : 'failure').content.cloneNode(true));
  document.getElementById('why').textContent = error.message;
}

let toastTimer;

function tell(text, kind = '') {
  toast.textContent = text;
  toast.className = kind;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ''), 8000);
}

function keepingFocus(change, id = document.activeElement?.id) {
  change();
  if (id) document.getElementById(id)?.focus({ preventScroll: true });
}

async function load(focus) {
  const content = parse(await ask(main.dataset.page + location.search));
  if (locked) return;
  keepingFocus(() => main.replaceChildren(content), focus);
  main.querySelectorAll('[data-chooses]').forEach(showChosen);
  settle();
}

// refresh brings a live region up to date, unless text in it is being selected.
async function refresh(region, always = false) {
  const search = location.search;
  const query = new URLSearchParams(search);
  if (!always && region.dataset.seen) query.set('seen', region.dataset.seen);
  const html = await ask(`${region.dataset.live}?${query}`);
  if (html === null || search !== location.search) return;
  const [shown, fresh] = [document.getElementById(region.id), parse(html).firstElementChild];
  if (!shown) return;
  if ('steady' in shown.dataset) return merge(shown, fresh);
  const selecting = !getSelection().isCollapsed && shown.contains(getSelection().anchorNode);
  if (always || (!selecting && !shown.isEqualNode(fresh))) keepingFocus(() => shown.replaceWith(fresh));
}

// merge never moves or removes a request, so that none slides under the pointer. One
// that has left the queue stays as a dead card until the page is loaded again.
function merge(list, fresh) {
  const cards = new Map([...fresh.children].map((card) => [card.id, card]));
  for (const card of list.children) {
    const now = cards.get(card.id);
    cards.delete(card.id);
    card.dataset.answer = now?.dataset.answer ?? 'closed';
    card.querySelector('.state').textContent = now?.querySelector('.state').textContent ?? 'Closed';
    card.querySelectorAll('button').forEach((button) => (button.disabled = !now));
  }
  list.append(...cards.values());
  settle();
}

const places = new WeakMap();

// settle holds back the buttons of each request that has just appeared or moved.
function settle() {
  for (const card of main.querySelectorAll('.request')) {
    const top = card.querySelector('form').offsetTop;
    if (places.get(card)?.top === top) continue;
    clearTimeout(places.get(card)?.timer);
    card.classList.add('settling');
    places.set(card, { top, timer: setTimeout(() => card.classList.remove('settling'), settleFor) });
  }
}

async function count() {
  const waiting = await ask('/ui/approvals/count');
  const badge = document.getElementById('waiting');
  if (badge.textContent !== waiting) badge.textContent = waiting;
  document.title = waiting ? `(${waiting}) ${title}` : title;
}

function report(error) {
  if (error instanceof Locked) fail(error);
  else tell(error.message, 'failed');
}

async function poll() {
  if (!locked && document.getElementById('failed')) await load().catch(fail);
  else if (!locked) {
    const regions = document.hidden ? [] : [...main.querySelectorAll('[data-live]')];
    // A region that cannot be refreshed would go on saying that no call is waiting.
    await Promise.all([count().catch(report), ...regions.map((region) => refresh(region).catch(fail))]);
  }
  setTimeout(poll, pollEvery);
}

async function send(form, button) {
  settle();
  if (form.ariaBusy === 'true' || form.closest('.settling')) return;
  const [region, dialog, problem] = [form.closest('[data-live]'), form.closest('dialog'), form.querySelector('.error')];
  form.ariaBusy = 'true';
  try {
    tell(await ask(form.dataset.action, { method: 'POST', body: new URLSearchParams(new FormData(form, button)) }));
    dialog?.close();
    await (region ? refresh(region, true) : load());
  } catch (error) {
    if (dialog?.open && !(error instanceof Locked)) problem.textContent = error.message;
    else report(error);
  } finally {
    form.ariaBusy = null;
  }
}

function applyFilters(form) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, '', `?${query}`);
  refresh(document.getElementById('events'), true).catch(report);
}

// showChosen shows the parts of a form that go with the chosen template.
function showChosen(select) {
  for (const part of select.form.querySelectorAll('[data-for]')) part.hidden = part.dataset.for !== select.value;
  for (const input of [select.form.elements.name, select.form.elements.base_url]) {
    input.required = !select.value;
    input.placeholder = select.value ? "The template's, if empty" : '';
  }
}

main.addEventListener('submit', (event) => {
  event.preventDefault();
  if ('filters' in event.target.dataset) applyFilters(event.target);
  else send(event.target, event.submitter);
});

let typingTimer;

main.addEventListener('input', ({ target }) => {
  if ('chooses' in target.dataset) showChosen(target);
  if (target.form && 'filters' in target.form.dataset) {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(() => applyFilters(target.form), 250);
  }
});

main.addEventListener('click', ({ target }) => {
  const { opens, closes, copies } = target.dataset;
  if (opens) document.getElementById(opens).showModal();
  if (closes !== undefined) target.closest('dialog').close();
  if (copies) navigator.clipboard.writeText(document.getElementById(copies).textContent).then(() => tell('Copied.'), report);
});

// A dialog forgets its secret however it is closed. The event does not bubble.
main.addEventListener('close', ({ target }) => {
  target.querySelector('form').reset();
  target.querySelector('.error').textContent = '';
  target.querySelectorAll('[data-chooses]').forEach(showChosen);
}, true);

const linkToken = () => new URLSearchParams(location.hash.slice(1)).get('enter');

// enter spends a link. It returns the error, if there is one.
async function enter(token) {
  locked = true; // or a poll would go out before the key is there, and be turned away
  history.replaceState(null, '', location.pathname);
  try {
    localStorage.setItem('key', await ask('/enter', { method: 'POST' }, token));
  } catch (error) {
    return error;
  } finally {
    locked = false;
  }
}

async function start() {
  const refusal = linkToken() ? await enter(linkToken()) : null;
  await load().catch((error) => fail(refusal ?? error)); // a spent link does no harm to a browser that is in
}

addEventListener('hashchange', () => linkToken() && start());
await start();
poll();
