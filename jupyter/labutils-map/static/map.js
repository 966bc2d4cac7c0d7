// The Course map tab. The server that `labutils start` runs draws the map; any other server has no such tab.
// For a learner on a track, it also draws the track's next lab and optional exercises in each notebook.
// It is written in the form of a prebuilt extension and needs no build step.
(() => {
  const REFRESH_MS = 2000;
  const CONFLICT = 409;
  const STYLES = new URL("map.css", document.currentScript.src);
  const { labutilsMap: address, treePath } = JSON.parse(document.getElementById("jupyter-config-data").textContent);
  let shared; // the packages that JupyterLab lends to its extensions

  // It only draws: the notebook's cells stay as they are. `plan` is undefined where no track applies.
  function drawTrack(notebook, plan) {
    for (const heading of notebook.node.querySelectorAll(".jp-RenderedMarkdown h3")) {
      const [, number] = heading.textContent.match(/^Exercise (\d+)/) ?? [];
      heading.classList.toggle("labutils-optional", !!plan?.optional.includes(number));
    }
    const last = notebook.widgets.findLast(({ model }) => model.type === "markdown")?.node;
    const text = last?.querySelector(".jp-RenderedMarkdown");
    const drawn = notebook.node.querySelector(".labutils-onward");
    if (drawn?.parentNode === text && drawn?.end === plan?.end) return;
    drawn?.remove();
    for (const line of text?.querySelectorAll(":scope > p") ?? []) {
      if (line.textContent.startsWith("Next: ")) line.hidden = !!plan;
    }
    if (!plan) return;
    const { end } = plan;
    text?.append(Object.assign(document.createElement("p"), { className: "labutils-onward", innerHTML: end, end }));
  }

  async function newTab({ commands, serviceManager, shell }) {
    const [widgets] = Object.values(shared["@lumino/widgets"]);
    const { Widget } = (await widgets.get())();
    const tab = new Widget();
    tab.id = "labutils-map";
    tab.node.tabIndex = -1;
    tab.title.label = "Course map";

    const headers = { Authorization: `token ${serviceManager.serverSettings.token}` };
    const ask = (url, method) => fetch(url, { method, headers, cache: "no-store" }).catch(() => undefined);

    let shown;
    let plans = {};
    async function refresh() {
      const response = await ask(address, "GET");
      tab.toggleClass("unreachable", !response?.ok);
      if (!response?.ok) return;
      const { html, notebooks = {} } = await response.json();
      if (html !== shown) tab.node.innerHTML = shown = html; // only on a change, which would lose the focus
      plans = notebooks;
      drawInFront();
    }
    tab.onAfterShow = tab.onAfterAttach = refresh;
    tab.onActivateRequest = () => tab.node.focus();
    setInterval(() => tab.isVisible && !document.hidden && refresh(), REFRESH_MS);

    function drawInFront() {
      const { content, context } = shell.currentWidget ?? {};
      if (content?.hasClass?.("jp-Notebook")) drawTrack(content, plans[context.path]);
    }
    const changes = new MutationObserver(drawInFront); // a cell is rendered only when it comes into sight
    shell.currentChanged.connect(() => {
      changes.disconnect();
      if (!shell.currentWidget?.hasClass("jp-NotebookPanel")) return;
      changes.observe(shell.currentWidget.node, { childList: true, subtree: true });
      refresh();
    });

    async function choose(track) {
      const response = await ask(`${address}?${new URLSearchParams({ track })}`, "POST");
      if (response?.status === CONFLICT) {
        const { message } = await response.json();
        commands.execute("apputils:notify", { message, type: "error", options: { autoClose: false } });
      }
      await refresh();
      tab.node.querySelector(`[data-track="${CSS.escape(track)}"]`)?.focus(); // the button has been drawn again
    }

    document.addEventListener("click", (event) => {
      if (!event.target.closest("#labutils-map, .labutils-onward")) return;
      const { lab: path, track } = event.target.dataset;
      if (track) choose(track);
      if (!path) return;
      event.preventDefault();
      commands.execute("filebrowser:open-path", { path });
    });
    return tab;
  }

  const plugin = {
    id: "labutils-map:tab",
    autoStart: true,
    async activate(app) {
      const { commands, shell } = app;
      const tab = address && (await newTab(app));
      const attach = (options) => tab.isAttached || shell.add(tab, "main", { activate: false, ...options });
      const show = () => {
        attach();
        shell.activateById(tab.id);
      };
      commands.addCommand("labutils:course-map", { label: "Course map", isVisible: () => !!tab, execute: show });
      if (!tab) return;
      document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href: STYLES }));
      attach(); // now, or JupyterLab would fill the empty space with a Launcher
      // Restoring the last visit's tabs drops this one. After a reload in slides, that waits until they are left.
      const keep = () => attach({ mode: "tab-before", ref: [...shell.widgets("main")][0]?.id });
      app.restored.then(() => {
        keep();
        shell.layoutModified.connect(keep);
        if (!treePath) show();
      });
    },
  };

  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB["labutils-map"] = {
    init: (scope) => void (shared = scope),
    get: async () => () => ({ __esModule: true, default: plugin }),
  };
})();
