// jupyterlab-deck chooses the cells of a slide. This fits them to the screen, keeps the one that matters in view, and
// gives the keys, since the deck binds its own to a focused notebook and JupyterLab now focuses the cell.
// It is written in the form of a prebuilt extension, and needs no build step.
(() => {
  const STYLES = new URL("slides.css", document.currentScript.src);
  const SCALES = [1, 0.92, 0.84, 0.77]; // the last leaves code as large as it is outside slides
  const PAGE = 0.8; // how much of a screen a key scrolls
  const OUTCOME = '.box, [data-mime-type="application/vnd.jupyter.stderr"]'; // a verdict or an error
  const SIDEWAYS = ".cm-scroller, .jp-OutputArea-output, .scroll";
  const KEYS = {
    Space: { step: 1 },
    PageDown: { step: 1 }, // what a presenter's clicker sends
    "Shift Space": { step: -1 },
    PageUp: { step: -1 },
    ArrowRight: { step: 1, toHeading: true },
    ArrowLeft: { step: -1, toHeading: true },
  };
  const stages = new WeakMap();
  let shared; // the packages that JupyterLab lends to its extensions

  const borrow = async (name) => (await Object.values(shared[name])[0].get())();
  const isOnSlide = (cell) => cell.hasClass("jp-deck-mod-onscreen");
  const isHeading = ({ model }) => model.getMetadata("slideshow")?.slide_type === "slide";

  // One notebook's slides.
  class Stage {
    #notebook;
    #scale = 1;
    #ran; // the cell that has just run and the text that it had, until another cell is chosen
    #held = false; // the presenter has scrolled or clicked, so nothing may move under them
    #frame;

    constructor(notebook) {
      this.#notebook = notebook;
      const sizes = new ResizeObserver(() => this.arrangeSoon());
      for (const node of [notebook.outerNode, notebook.viewportNode]) sizes.observe(node);
      notebook.disposed.connect(() => sizes.disconnect());
      notebook.activeCellChanged.connect(() => {
        this.#ran = undefined;
        this.#held = notebook.node.matches(":active");
        this.arrangeSoon();
      });
      for (const event of ["wheel", "pointerdown"]) {
        notebook.node.addEventListener(event, () => (this.#held = this.#isPresenting), { passive: true });
      }
    }

    get #isPresenting() {
      return this.#notebook.parent?.hasClass("jp-Deck") && this.#notebook.isVisible;
    }

    get hasJustRun() {
      const cell = this.#notebook.activeCell;
      return this.#ran?.cell === cell && this.#ran.text === cell.model.sharedModel.getSource();
    }

    // The toolbar's Run moves on at once, perhaps to the next slide, so this comes back.
    follow(cell) {
      if (!this.#isPresenting || cell.model?.type !== "code") return;
      if (!isOnSlide(cell)) this.#choose(this.#notebook.widgets.indexOf(cell));
      this.#ran = { cell, text: cell.model.sharedModel.getSource() };
      this.#held = false;
      this.arrangeSoon();
    }

    // A cell that is taller than the screen is scrolled through before it is left.
    turn({ step, toHeading }) {
      const { widgets, activeCell, activeCellIndex, outerNode: screen } = this.#notebook;
      if (toHeading) {
        const first = widgets.findIndex(isOnSlide);
        const headings = [...widgets.keys()].filter((at) => isHeading(widgets[at]));
        return this.#choose(step > 0 ? headings.find((at) => at > first) : headings.findLast((at) => at < first));
      }
      const { top, bottom } = this.#placeOf(activeCell.node);
      const unseen = step > 0 ? bottom - screen.scrollTop - screen.clientHeight : screen.scrollTop - top;
      if (unseen < 2) return this.#choose(activeCellIndex + step);
      this.#held = true;
      screen.scrollTop += step * Math.min(unseen, PAGE * screen.clientHeight);
    }

    #choose(index) {
      if (!this.#notebook.widgets[index]) return;
      this.#notebook.activeCellIndex = index;
      this.#notebook.deselectAll();
      this.#notebook.activeCell.node.focus({ preventScroll: true });
    }

    arrangeSoon() {
      cancelAnimationFrame(this.#frame);
      this.#frame = requestAnimationFrame(() => {
        if (!this.#isPresenting || this.#held || this.#notebook.mode === "edit") return;
        this.#fit();
        this.#scroll();
      });
    }

    // Type shrinks only as far as it makes something more fit: the slide, a cell, an output, a line or a table.
    #fit() {
      const { widgets, outerNode: screen } = this.#notebook;
      const cells = widgets.filter(isOnSlide).map((cell) => cell.node);
      const tall = cells.flatMap((cell) => [cell, ...cell.querySelectorAll(".jp-Cell-outputArea")]);
      const wide = cells.flatMap((cell) => [...cell.querySelectorAll(SIDEWAYS)]);
      const apply = (scale) => cells.forEach((cell) => cell.style.setProperty("--slide-scale", scale));
      // A cell has no output while it runs, and the type should not grow only to shrink again.
      const largest = this.#ran?.cell.model?.executionState === "running" ? this.#scale : 1;
      let fewest = Infinity;
      for (const scale of SCALES.filter((scale) => scale <= largest)) {
        apply(scale);
        const faults =
          (screen.scrollHeight > screen.clientHeight) +
          tall.filter((node) => node.offsetHeight > screen.clientHeight).length +
          wide.filter((node) => node.scrollWidth > node.clientWidth + 1).length;
        if (faults < fewest) [fewest, this.#scale] = [faults, scale];
        if (!faults) break;
      }
      apply(this.#scale);
    }

    // Down to the cell's end, but never past the top of what matters most: its verdict, or its output, or itself.
    #scroll() {
      const { node, outputArea } = this.#ran?.cell ?? this.#notebook.activeCell;
      const outputs = this.#ran ? outputArea.widgets.map((output) => output.node) : [];
      const foremost = outputs.findLast((output) => output.querySelector(OUTCOME)) ?? outputs[0];
      const limit = foremost || !this.#ran ? this.#placeOf(foremost ?? node).top : Infinity;
      const screen = this.#notebook.outerNode;
      screen.scrollTop = Math.min(this.#placeOf(node).bottom - screen.clientHeight, limit);
    }

    #placeOf(node) {
      const screen = this.#notebook.outerNode;
      const origin = screen.getBoundingClientRect().top - screen.scrollTop;
      const { top, bottom } = node.getBoundingClientRect();
      return { top: top - origin, bottom: bottom - origin };
    }
  }

  function activate({ commands, docRegistry, shell }, { executionScheduled, executed }) {
    document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href: STYLES }));
    docRegistry.addWidgetExtension("Notebook", {
      createNew: ({ content }) => void stages.set(content, new Stage(content)),
    });
    executionScheduled.connect((_, { notebook, cell }) => setTimeout(() => stages.get(notebook)?.follow(cell)));
    executed.connect((_, { notebook }) => stages.get(notebook)?.arrangeSoon());

    const stage = () => stages.get(shell.currentWidget.content);
    commands.addCommand("labutils:turn-slide", { execute: (way) => stage()?.turn(way) });
    for (const selector of [".jp-Deck .jp-Notebook.jp-mod-commandMode .jp-Cell:focus", ".jp-Deck-Remote :focus"]) {
      for (const [key, args] of Object.entries(KEYS)) {
        commands.addKeyBinding({ command: "labutils:turn-slide", keys: [key], args, selector });
      }
    }

    // Shift+Enter would leave an output before it came. So it runs the cell, and only the next press moves on.
    commands.addCommand("labutils:run-then-turn", {
      execute() {
        const { activeCell, mode } = shell.currentWidget.content;
        const isDone = mode === "command" && (activeCell.model.type !== "code" || stage().hasJustRun);
        return isDone ? stage().turn({ step: 1 }) : commands.execute("notebook:run-cell");
      },
    });
    for (const focused of [".jp-mod-commandMode .jp-Cell:focus", ".jp-mod-editMode .cm-content"]) {
      const selector = `.jp-Deck .jp-Notebook${focused}`;
      commands.addKeyBinding({ command: "labutils:run-then-turn", keys: ["Shift Enter"], selector });
    }
  }

  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB["labutils-slides"] = {
    init: (packages) => void (shared = packages),
    async get() {
      const { NotebookActions } = await borrow("@jupyterlab/notebook");
      const plugin = { id: "labutils-slides:stage", autoStart: true, activate: (app) => activate(app, NotebookActions) };
      return () => ({ __esModule: true, default: plugin });
    },
  };
})();
